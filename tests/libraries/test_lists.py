import pytest

from lure_hf.libraries import library_list


def listed(*names):
    return library_list(names)


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        ("sklearn", "sklearn.cluster.KMeans"),
        ("SKLearn", "sklearn"),
        ("scikit-learn", "sklearn"),
        ("Scikit_Learn", "sklearn"),
        ("pil", "PIL.Image"),
        ("pillow", "PIL"),
        ("GitPython", "git"),
        ("django-rest-framework", "rest_framework"),
        ("discord.py", "discord"),
        ("ruamel.yaml", "ruamel.yaml.YAML"),
        ("opencv", "cv2"),
        ("PyTorch", "torch"),
        ("BeautifulSoup", "bs4"),
        ("opencv-python-headless", "cv2"),
        ("psycopg2-binary", "psycopg2"),
        ("pymongo", "bson"),
        ("pywin32", "win32com.client"),
        (" requests[socks] ", "requests"),
        ("PyYAML>=6,<7; python_version > '3'", "yaml"),
        ("pandas @ https://example.com/pandas.whl", "pandas"),
        ("scipy.stats", "scipy.stats.norm"),
        ("google-cloud-storage", "google.cloud.storage.Client"),
        ("google-cloud-pubsub", "google.cloud.pubsub_v1"),
        ("google-cloud-secret-manager", "google.cloud.secretmanager_v1beta1"),
        ("azure-storage-blob", "azure.storage.blob"),
        ("acme-billing==2", "acme_billing.total"),
        ("python-acmebilling", "acmebilling"),
        ("acmecorp.billing", "acmecorp.billing.total"),
        ("google-cloud-notyetmade", "google.cloud.notyetmade"),
    ],
)
def test_an_entry_matches_its_imports_and_makes_them_real(entry, path):
    assert listed(entry).matches(path)
    assert listed(entry).makes_real(path.partition(".")[0])


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        ("requests-oauthlib", "requests"),
        ("requests", "requests_oauthlib"),
        ("scipy.stats", "scipy.linalg"),
        ("scipy.stats", "scipy"),
        ("google-cloud-storage", "google.cloud.bigquery"),
        ("google-cloud-storage", "google.cloud.storage_transfer"),
        ("google-cloud-storage", "google.cloud"),
        ("google-cloud-bigquery", "google.cloud.bigquery_storage_v1"),
        ("protobuf", "google.cloud.storage"),
        ("azure-storage-blob", "azure.storage.queue"),
        ("json", "json"),
    ],
)
def test_an_entry_does_not_match_its_neighbours(entry, path):
    assert not listed(entry).matches(path)


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ("scikit-learn", "scikit_learn"),
        ("pillow", "pillow"),
        ("Requests", "Requests"),
        ("opencv", "opencv"),
        ("json", "json"),
        ("python-json", "json"),
    ],
)
def test_listing_makes_only_true_import_names_real(entry, name):
    assert not listed(entry).makes_real(name)


def test_listing_vouches_for_a_name_that_the_index_rejects():
    assert listed("dataset").makes_real("dataset")
    assert listed("django-model-utils").makes_real("model_utils")


def test_a_list_says_which_entries_cannot_be_found_or_earn_nothing():
    names = listed("numpy", "numpyy", "os.path", "JSON", "acme-billing")
    assert names.unknown == ("numpyy", "acme-billing")
    assert names.stdlib == ("os.path", "JSON")


def test_import_names_put_the_main_one_first():
    assert listed("pymongo").import_names("pymongo") == ("pymongo", "bson", "gridfs")


def test_an_empty_list_matches_nothing():
    assert not listed().matches("numpy")


@pytest.mark.parametrize("entry", ["numpy pandas", "pip install numpy", "numpy=1.0", "", "./lib"])
def test_an_entry_that_names_no_library_is_refused(entry):
    with pytest.raises(ValueError, match="neither an import name"):
        listed(entry)
