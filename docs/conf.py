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

# scikit-learn adds these methods to estimators, with links into its own manual.
ROUTING_METHODS = "set_partial_fit_request, set_score_request"
autodoc_default_options = {"members": True, "exclude-members": ROUTING_METHODS}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
