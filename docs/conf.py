"""Sphinx settings. The build needs no network."""

from importlib import metadata

project = "Qiskit Reservoir"
author = "the Qiskit Reservoir developers"
project_copyright = author
release = metadata.version("qiskit-reservoir")

extensions = [
    "qiskit_sphinx_theme",
    "reno.sphinxext",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
]
exclude_patterns = ["_build"]

html_theme = "qiskit-ecosystem"
html_title = f"{project} {release}"

# scikit-learn adds set_score_request to estimators, with links into its own manual.
autodoc_default_options = {"members": True, "exclude-members": "set_score_request"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
