from typer.testing import CliRunner


def runner(app):
    """Runs a command in this process. A traceback fails the test."""
    return lambda *arguments, **options: CliRunner().invoke(
        app, list(map(str, arguments)), catch_exceptions=False, **options
    )
