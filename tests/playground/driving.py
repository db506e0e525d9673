"""What a visitor does."""

from playwright.sync_api import expect

MARKUP = '<img src=x onerror="alert(1)"><b>$x^2$ ${7*7} {{y}}</b> **z**'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def field(page, label):
    return page.get_by_label(label, exact=True).locator("visible=true")


def choose(page, label, option, index=0):
    field(page, label).nth(index).click()
    page.get_by_role("option", name=option, exact=True).click()


def upload(page, path):
    page.locator(".upload:visible input[type=file]").set_input_files(path)


def download(page, name, folder):
    with page.expect_download() as started:
        press(page, name)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def problem(page):
    return page.locator(".problem:visible")


def start_teaching(page, rows):
    upload(page, rows)
    expect(field(page, "Text column")).not_to_have_value("")
    press(page, "Find the least certain rows")
    expect(page.locator("#card")).to_contain_text("0 labelled")


def label(page, truth, rows):
    """Gives the texts that it was shown."""
    shown = []
    for done in range(1, rows + 1):
        shown.append(page.locator("#card .state").text_content())
        page.locator("#options").get_by_text(truth[shown[-1]], exact=True).click()
        expect(page.locator("#card .note")).to_contain_text(f"{done} labelled")
    return shown
