import marshal

from lure_hf.rewards.rewrites.catalogue import entries, read_catalogue
from lure_hf.rewards.rewrites.guest.rewrite_probes import GROUPS, AnyOf, Bag, NoneOf, Prober


def test_the_stored_results_are_those_of_the_catalogue():
    catalogue = read_catalogue()
    for stored, group in zip(GROUPS, catalogue["groups"].values(), strict=True):
        calls = {x: [y] if isinstance(y, str) else y for x, y in group["entries"].items()}
        assert [name for name, _ in stored.expected] == [x for x in calls for _ in calls[x]]
    assert len(entries()) >= 200
    assert set(catalogue["equivalents"]) <= set(entries())


def one_result(expected):
    if isinstance(expected, AnyOf):
        return one_result(expected[0])
    if isinstance(expected, list | Bag):
        return [one_result(item) for item in expected]
    return 0 if expected is ... or isinstance(expected, NoneOf) else expected


def test_the_probes_tell_each_entry_from_those_that_share_them():
    for group in GROUPS:
        count, probes = group.forms[0]
        given = [marshal.loads(probe) for probe in probes]
        for name, results in group.expected:

            def library(*arguments, given=given, results=results):
                return one_result(results[given.index(arguments)])

            assert Prober().identify(library, count, count, [group]) == name
