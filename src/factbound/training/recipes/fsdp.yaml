# Divides the weights, gradients and optimiser among the GPUs:
# accelerate launch --config_file fsdp.yaml --num_processes 8 -m factbound train ...
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 8
mixed_precision: bf16
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_reshard_after_forward: true
  fsdp_cpu_ram_efficient_loading: true # only the first process reads the weights
  fsdp_state_dict_type: FULL_STATE_DICT # so that `ask` can load a checkpoint
  fsdp_activation_checkpointing: false # the recipe's gradient_checkpointing does it
  fsdp_offload_params: false
