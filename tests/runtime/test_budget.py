import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.errors import BudgetSpentError
from factbound.core.settings import BudgetSettings
from factbound.runtime.budget import Budget, Charge, Prices

PRICES = Prices(0.001, 0.004)


async def spend(budget, prompt, most, share):
    async with budget.reserve(prompt, 1, most, PRICES) as granted:
        await asyncio.sleep(0)
        used = int(granted * share)
        cost = PRICES.cost(prompt, used)
        budget.charge(Charge(stage="any", prompt_tokens=prompt, completion_tokens=used, cost=cost))


@given(
    st.lists(st.tuples(st.integers(1, 900), st.integers(1, 900), st.floats(0, 1)), min_size=1, max_size=30)
)
def test_concurrent_calls_never_pass_a_cap(calls):
    budget = Budget(BudgetSettings(tokens=3000, cost=6))

    async def together():
        return await asyncio.gather(*(spend(budget, *call) for call in calls), return_exceptions=True)

    refusals = list(filter(None, asyncio.run(together())))
    assert all(isinstance(refusal, BudgetSpentError) for refusal in refusals)
    assert 0 < sum(charge.tokens for charge in budget.charges) == 3000 - budget.tokens_left <= 3000
    assert sum(charge.cost for charge in budget.charges) <= 6 + 1e-9


async def test_a_call_waits_for_what_others_hold_but_will_not_use():
    budget = Budget(BudgetSettings(tokens=1500))
    await asyncio.gather(*(spend(budget, 10, 1000, 0.01) for _ in range(10)))
    assert (budget.tokens_left, budget.stopped) == (1300, None)


async def test_the_time_cap_cuts_work_and_leaves_other_timeouts_alone():
    with pytest.raises(TimeoutError):
        async with Budget(BudgetSettings(seconds=60)).in_time():
            raise TimeoutError
    with pytest.raises(BudgetSpentError, match=r"0\.05 seconds"):
        async with Budget(BudgetSettings(seconds=0.05)).in_time():
            await asyncio.Event().wait()
