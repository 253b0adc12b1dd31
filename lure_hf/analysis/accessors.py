"""Libraries that code uses without naming them, through attributes that their import adds."""

import ast
from collections.abc import Iterator

from lure_hf.analysis.references import Reference
from lure_hf.analysis.scopes import WalkRecord

# For each library, what importing it adds to the frames, arrays or datasets of another.
ACCESSORS = {
    "cf_xarray": {"cf"},
    "cufflinks": {"iplot", "ta_plot"},
    "cupy_xarray": {"cupy"},
    "h3pandas": {"h3"},
    "hvplot": {"hvplot", "interactive"},
    "janitor": {"clean_names", "get_dupes", "pivot_longer", "pivot_wider", "remove_empty"},
    "metpy": {"metpy"},
    "pandas_bokeh": {"plot_bokeh"},
    "pandas_profiling": {"profile_report"},
    "pandas_ta": {"ta"},
    "pint_pandas": {"pint"},
    "pint_xarray": {"pint"},
    "rioxarray": {"rio"},
    "sidetable": {"stb"},
    "swifter": {"swifter"},
    "xvec": {"xvec"},
    "ydata_profiling": {"profile_report"},
}


def accessor_references(record: WalkRecord) -> Iterator[Reference]:
    """A reference to its library for each accessor taken, in a walk that read every line."""
    added = {name: each for each in record.imports for name in ACCESSORS.get(each.root, ())}
    if not added:
        return
    for chain, block in record.attributes:
        link: ast.expr = chain
        while type(link) is ast.Attribute:
            if imported := added.get(link.attr):
                parts = tuple(imported.path.split("."))
                yield Reference(parts, 0, imported, "passed", 1, block, link)
            link = link.value
