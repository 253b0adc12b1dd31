"""Libraries that code uses without naming them, through attributes that their import adds."""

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
