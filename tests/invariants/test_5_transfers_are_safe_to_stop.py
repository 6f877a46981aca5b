"""Rule 5 for `snapshot load`, `carry` and `purge`: cut off at any write, each ends the same when run again."""

import itertools
from contextlib import contextmanager

import pytest

from bridge.sandbox.purview import Reply
from bridge.state.archive import Archive
from tests.support.curated import beside, carry_over, curate_everything, facts, load, purge_from, save
from tests.support.world import PREFIX, derived

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("moment", ["before_call", "after_call"]),
    pytest.mark.exhaustive_cases("before_call"),
]

IMPATIENT = {
    "purview.batch-size": "20",
    "purview.max-attempts": "1",
    "atlas.batch-size": "20",
    "atlas.max-attempts": "1",
}
PRODUCTION = "denodo://prod"


def ends_the_same(new_world, operation, result, moment):
    """Returns the result. The first round is not cut off."""
    results = []
    for number in itertools.count():
        with new_world(number) as world:
            world.overrides |= IMPATIENT
            writes, hit = itertools.count(1), []

            def outage(call, writes=writes, hit=hit, number=number):
                if number and call.is_write and next(writes) >= number:
                    hit.append(call)
                return Reply(503) if hit else None

            setattr(world.purview, moment, outage)
            report = operation(world, expect=None)
            setattr(world.purview, moment, None)
            assert report.status in (("failed", "partial") if hit else ("applied",))
            if hit:
                operation(world)
            results.append(result(world))
            assert results[-1] == results[0], f"cut off at write {number}"
            if number and not hit:
                assert number > 5
                return results[0]
    return None


def copies_of(source):
    @contextmanager
    def new_world(number):
        with beside(source, str(number)) as world:
            world.purview.copy_from(source.purview)
            yield world

    return new_world


@pytest.mark.parametrize("atlas", [False, True])
def test_load(world, moment, atlas):
    world.database("empty")["views"] = [derived("a", "empty.b"), derived("b", "empty.a")]
    curate_everything(world)
    file = save(world)
    ends_the_same(
        lambda number: beside(world, str(number), atlas=atlas),
        lambda other, **options: load(other, file, **options),
        lambda other: facts(save(other)),
        moment,
    )


def test_carry(world, moment):
    curate_everything(world)
    world.overrides["prefix.qualified.name"] = PRODUCTION
    world.sync(newPrefix=True)
    ends_the_same(
        copies_of(world),
        lambda other, **options: carry_over(other, PREFIX, PRODUCTION, **options),
        lambda other: facts(save(other)),
        moment,
    )


def test_purge_and_its_restore(world, moment):
    curate_everything(world)
    # A copy of the catalog has other ids for its collections.
    world.sync("sales_eu", collectionId=world.entity(PREFIX)["collectionId"], moveAssets=True)

    def left_and_restored(other):
        left = sorted(name for name in other.entities() if name.startswith(PREFIX))
        archive = Archive(other.settings().state_dir, PREFIX)
        other.restore(archive.runs()[-1].run)
        return left, {fact for fact in facts(save(other)) if ".restoredAt" not in fact}

    def operation(other, **options):
        return purge_from(other, is_forced=True, **options)

    left, restored = ends_the_same(copies_of(world), operation, left_and_restored, moment)
    assert (left, restored ^ facts(save(world))) == ([], set())
