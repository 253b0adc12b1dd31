"""Tells libraries where their downloaded data is. They would look in an empty home folder."""

import os
from pathlib import Path

# The variable that each library reads, and the usual name of the folder that it names.
_DATA_FOLDERS = {
    "GENSIM_DATA_DIR": "gensim-data",
    "HF_HOME": "huggingface",
    "NLTK_DATA": "nltk_data",
    "SCIKIT_LEARN_DATA": "scikit_learn_data",
    "SEABORN_DATA": "seaborn-data",
    "TIKTOKEN_CACHE_DIR": "data-gym-cache",
}


def data_variables(folders: tuple[str, ...]) -> dict[str, str]:
    """The environment variables for the data that lies in these readable folders."""
    found = {}
    for variable, name in _DATA_FOLDERS.items():
        given = filter(None, os.environ.get(variable, "").split(os.pathsep))
        places = [Path(path).expanduser().resolve() for path in given]
        places += [x if x.name == name else x / name for x in map(Path, folders)]
        readable = [str(x) for x in places if any(map(x.is_relative_to, folders)) and x.is_dir()]
        if variable == "NLTK_DATA" and folders:  # It searches a list, so any folder can be on it.
            found[variable] = os.pathsep.join([*readable, *filter(_holds_nltk_data, folders)])
        elif readable:
            found[variable] = readable[0]
    return found


def _holds_nltk_data(folder: str) -> bool:
    is_installation = folder.endswith("-packages")  # `tokenizers` is also a library's name.
    kinds = ("chunkers", "corpora", "sentiment", "stemmers", "taggers", "tokenizers")
    return not is_installation and any(Path(folder, kind).is_dir() for kind in kinds)
