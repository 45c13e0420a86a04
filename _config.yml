title: Knowledge tracing, reproduced
author: the ktlib authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, .git, _build, book, dist, benchmarks, data, ktlib, tests, "**.ipynb_checkpoints"]
bibtex_bibfiles: [chapters/references.bib]

# `ktlib build` runs the chapters through papermill, and turns this off.
execute:
  execute_notebooks: force
  timeout: -1
  run_in_temp: true

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  config:
    # In place of Jupyter Book's own list, whose sphinx_thebe puts a script error on every page.
    extensions:
      [jupyter_book, myst_nb, sphinx_book_theme, sphinx_copybutton, sphinx_external_toc, sphinx_togglebutton,
       sphinx_comments, sphinxcontrib.bibtex, sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon,
       ktlib.book.navigation]
    autodoc_typehints: none
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    default_role: literal  # docstrings mark code with one backtick, as Markdown does
    napoleon_numpy_docstring: false
    napoleon_use_ivar: true
    napoleon_use_rtype: false
    toc_object_entries_show_parents: hide
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    nb_code_prompt_show: Show the solution
    nb_code_prompt_hide: Hide the solution
    smartquotes: false
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    myst_heading_anchors: 2
    myst_ref_domains: [std]  # a link names a page, never a function of the same name
    # Typeset the book's own maths only, and never a cell's output, which may hold users' names for things.
    myst_update_mathjax: false
    mathjax3_config:
      options: {ignoreHtmlClass: tex2jax_ignore|mathjax_ignore|cell_output, processHtmlClass: math}
    html_static_path: [chapters/_static]
    html_css_files: [book.css, reference.css]
    html_js_files: [book.js]
    html_theme_options:
      navbar_persistent: []
      home_page_in_toc: true
    html_context: {default_mode: light}
