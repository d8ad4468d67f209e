"""Find things on the inspector's pages."""


def rows(page, name=None, **data):
    """The timeline's rows with this name, `kind` or `status`."""
    wanted = {"name": name, **data}
    return page.locator(
        "[role=treeitem]" + "".join(f'[data-{key}="{v}"]' for key, v in wanted.items() if v)
    )


def selected(page):
    return page.locator("[role=treeitem][aria-selected=true]")


def section(page, title):
    return page.locator(f'aside [data-section="{title}"]')


def node(page, name):
    return page.locator(f'.node[data-node="{name}"]')


def tab(page, name):
    return page.get_by_role("link", name=name, exact=True)


def listed(page):
    """The names in the list of runs."""
    return page.locator("a.opens")


def button(scope, name):
    return scope.get_by_role("button", name=name)
