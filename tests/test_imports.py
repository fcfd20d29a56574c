from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_cycle():
    """Imports inside functions count. The layers of packages are import-linter's to check."""
    graph = grimp.build_graph("abhi", "waggle_cli", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    in_order = list(TopologicalSorter(imports).static_order())  # a CycleError names the modules
    assert in_order.index("abhi.workspace.draft") < in_order.index("abhi.workspace.workspace")
