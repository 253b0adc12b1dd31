import pickle
import subprocess
import sys

import numpy as np
import pytest

from lure_hf import COMPONENTS, create_library_reward, parse_response
from lure_hf.libraries import index_version


def answer(*codes):
    return "<think>Plan.</think>" + "".join(f"\n```python\n{code}\n```" for code in codes)


NUMPY = answer("import numpy as np\nnp.ones(1)")


def values(response, reward=None, **fields):
    reward = reward or create_library_reward()
    return reward.measure(reward.sample(response, None, fields)).values


def test_components_names_a_further_one_only_when_it_is_weighted():
    assert tuple(create_library_reward().components(NUMPY)) == COMPONENTS
    weighted = create_library_reward(unknown_lib_imported=-1).components(NUMPY)
    assert tuple(weighted) == (*COMPONENTS, "unknown_lib_imported")


@pytest.mark.parametrize(
    ("weights", "highest"),
    [
        ({}, 2.0),
        ({"appropriate_lib_used": 0.5}, 2.5),
        ({"unknown_lib_imported": -1}, 2.0),
        ({"external_lib_imported": -0.25}, 1.25),
        ({"external_lib_used": -2, "appropriate_lib_used": 1}, 1.0),
    ],
)
def test_max_reward_can_be_reached(weights, highest):
    reward = create_library_reward(**weights, appropriate_libraries=["numpy"])
    assert reward.max_reward == highest == max(reward(NUMPY), reward(answer("import numpy")))


@pytest.mark.parametrize(
    ("listed", "fits", "misfits"),
    [
        (None, False, False),
        ("  ", False, False),
        (float("nan"), False, False),
        ([], False, True),
        ("[]", False, True),
        (["pandas"], False, True),
        ("numpy", True, False),
        (np.array(["pandas", "NumPy>=2"]), True, False),
        ("\uff4e\uff55\uff4d\uff50\uff59", True, False),
        ({"numpy"}, True, False),
        ('["pandas", "numpy"]', True, False),
        ("['pandas' 'numpy']", True, False),
        ("requests[socks,security], numpy>=1,<3", True, False),
        (["numpy.linalg"], False, True),
    ],
)
def test_a_rows_list(listed, fits, misfits):
    found = values(NUMPY, appropriate_libraries=listed)
    assert (found["appropriate_lib_used"], found["inappropriate_lib_used"]) == (fits, misfits)


def test_a_rows_list_replaces_the_rewards():
    reward = create_library_reward(local_modules=["numpy"])
    assert [reward(NUMPY, local_modules=row) for row in (None, [], ["app"])] == [0.5, 2, 2]


def test_a_dotted_entry_matches_every_use_in_its_part_and_no_sibling():
    code = answer("import scipy\nscipy.linalg.inv(x)\nscipy.stats.norm()")
    found = values(code, appropriate_libraries=["scipy.stats"])
    assert found["appropriate_lib_used"] and found["appropriate_lib_imported"]
    assert found["inappropriate_lib_used"]
    sibling = answer("from google.cloud import bigquery\nbigquery.Client()")
    found = values(sibling, appropriate_libraries=["google-cloud-storage"])
    assert not found["appropriate_lib_used"] and not found["appropriate_lib_imported"]


def test_using_only_the_local_part_of_a_namespace_is_no_library_use():
    code = answer("import google.cloud.storage\nimport google.ours\ngoogle.ours.go()")
    parsed = parse_response(code, local_modules=["google/ours.py"])
    assert (parsed.external_imports, parsed.external_used) == ({"google"}, set())


def test_padding_does_not_make_a_snippet_the_main_block():
    snippet = f"import numpy as np\nnp.ones(1)  # {'pad ' * 50}\n'''{'pad ' * 50}'''"
    by_hand = "def mean(xs):\n    return sum(xs) / len(xs)"
    assert not values(answer(snippet, by_hand))["main_block_uses_lib"]
    assert values(answer(snippet, "x = 1"))["main_block_uses_lib"]


def test_policies():
    code = answer("import numpy, pyfiglet_fork_xq, utils")

    def imports(**options):
        return parse_response(code, **options).external_imports

    assert imports() == imports(library_policy="popular") == {"numpy"}
    assert imports(known_libraries="pyfiglet-fork-xq") == {"numpy", "pyfiglet_fork_xq"}
    assert imports(library_policy="any") == {"numpy", "pyfiglet_fork_xq", "utils"}
    assert values(code)["unknown_lib_imported"]


def test_lists_by_item():
    reward = create_library_reward(local_modules={7: ["numpy"], "b": []})
    reward = pickle.loads(pickle.dumps(reward))
    assert [reward(NUMPY, item_id=key) for key in (7, "7", np.float64(7), "b")] == [0.5] * 3 + [2]
    assert reward(NUMPY, local_modules=[]) == 2
    for response in (NUMPY, ""):
        with pytest.raises(ValueError, match="has no item_id"):
            reward(response)
        with pytest.raises(ValueError, match="Unknown item_id 'c'"):
            reward(response, item_id="c")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"external_libs_used": 1}, "Did you mean 'external_lib_used'"),
        ({"correct_format": float("nan")}, "finite"),
        ({"correct_format": "1"}, "must be a number"),
        ({"require_reasoning": "no"}, "True or False"),
        ({"library_policy": "publshed"}, "Did you mean 'published'"),
        ({"local_modules": [1]}, "only text"),
        ({"local_modules": "app utils"}, "entry of its own"),
        ({"appropriate_libraries": "numpy pandas"}, "entry of its own"),
        ({"known_libraries": {"a": ["b"]}}, "must be a list"),
        ({"local_modules": {1: [], "1": []}}, "read alike"),
    ],
)
def test_a_mistaken_option_names_its_cause(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        create_library_reward(**options)


def test_a_mistaken_call_names_its_cause():
    with pytest.raises(TypeError, match="Did you mean 'local_modules'"):
        create_library_reward()(NUMPY, local_module=["app"])
    with pytest.raises(TypeError, match="finish_reason"):
        create_library_reward()(NUMPY, stop_reason=128009)


def test_setup_problems():
    reward = create_library_reward(appropriate_lib_used=1)

    def problems(*lists):
        rows = [reward.sample("", None, {"appropriate_libraries": names}) for names in lists]
        return " ".join(reward.setup_problems(rows))

    assert problems(["numpy"], []) == ""
    assert "nunpy_xq" in problems(["nunpy_xq"])
    assert "standard library" in problems(["json"])
    assert "can never be true" in problems(None, [])


def test_scoring_loads_nothing_heavy():
    program = (
        f"import sys, lure_hf; lure_hf.create_library_reward()({NUMPY!r}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "datasets", "evaluate", "pandas", "numpy", "fastapi"} & set(loaded)


def test_a_rewards_state_names_the_index_so_that_cached_maps_expire():
    assert index_version().encode() in pickle.dumps(create_library_reward())
