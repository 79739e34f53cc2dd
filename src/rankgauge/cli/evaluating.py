"""Where every evaluating command hands over: to one evaluation, or with a pattern to a study."""

from rankgauge.cli.given import Given, own_options
from rankgauge.cli.inputs import Files
from rankgauge.cli.one_evaluation import Build, checked_request, evaluate_once, prepare, runner_for
from rankgauge.cli.options import Shared
from rankgauge.cli.outputs import check_report_name, check_result_name, strict_json
from rankgauge.cli.patterns import is_pattern
from rankgauge.cli.printing import as_document, as_text, tell
from rankgauge.cli.study import run_study
from rankgauge.io.atomic import check_outputs
from rankgauge.result.provenance import Digests


def run(bundle: str | None, files: Files, shared: Shared, build: Build) -> None:
    given = Given(bundle, files, shared, own_options(bundle, files, shared))
    options, request = shared.evaluation, checked_request(shared)
    if any(map(is_pattern, given.sources())):
        run_study(given, build, request)
        return
    check_result_name(options.output)
    check_report_name(options.report)
    check_outputs([options.output, options.report], [])  # before the files are read, which may take long
    with runner_for(options) as runner:
        evaluated = evaluate_once(prepare(given, build, request, Digests()), request, runner)
    tell("note", evaluated.notes)
    tell("warning", evaluated.result.warnings)
    print(strict_json(as_document(evaluated, options)) if options.json else as_text(evaluated, options))
