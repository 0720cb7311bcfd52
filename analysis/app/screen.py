"""The Shiny app: it shows the `Work`, and passes on what the user does."""

import re
from html import escape
from pathlib import Path

from shiny import App, Inputs, Outputs, Session, reactive, render, ui

from analysis.app.reading import FILES
from analysis.app.templating import macros
from analysis.app.work import Work, explained

HERE = Path(__file__).parent
# Each is a macro of the template that it is listed under, and an output in templates/page.html.
PARTS = {
    "reading": ["status", "files", "questions", "table"],
    "results": [
        "progress",
        "summary",
        "ranking",
        "sheets",
        "marks",
        "classes",
        "documents",
        "keep",
    ],
}
SECONDS_BETWEEN_LOOKS = 0.1


def shiny_app(work: Work) -> App:
    def server(input: Inputs, output: Outputs, session: Session) -> None:
        # The work outlives a session, and changes in other threads and processes.
        @reactive.poll(work.stamp, SECONDS_BETWEEN_LOOKS)
        def changed() -> None:
            pass

        def show(template: str, name: str) -> None:
            html = reactive.value("")

            @reactive.effect
            def fill() -> None:
                changed()
                try:
                    now = getattr(macros(template), name)(work, work.reading)
                except Exception as error:  # it would end the session, and each one after a reload
                    now = escape(explained(error))
                with reactive.isolate():
                    if now != html():  # a part that is sent again loses what was typed into it
                        html.set(now)

            @output(id=name)
            @render.ui
            def part() -> ui.HTML:
                return ui.HTML(html())

        def receive(kind: str) -> None:
            @reactive.effect
            @reactive.event(input[f"{kind}_file"])
            def dropped() -> None:
                file = input[f"{kind}_file"]()[0]
                work.queue(work.drop, kind, file["name"], Path(file["datapath"]))

        for template, names in PARTS.items():
            for name in names:
                show(template, name)
        for kind in FILES:
            receive(kind)

        @reactive.effect
        @reactive.event(input.action)
        def act() -> None:
            name, *arguments = input.action()
            work.queue(work.actions[name], *arguments)

    folders = {"/static": HERE / "static", "/made": work.made}
    app = App(HERE / "templates/page.html", server, static_assets=folders)
    # Shiny turns its spinners on with an inline script, which the guard's policy forbids.
    app.ui["html"] = re.sub("<script>.*?</script>", "", app.ui["html"])  # type: ignore[index]
    return app
