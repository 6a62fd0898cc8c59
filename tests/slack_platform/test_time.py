"""A machine whose clock differs from Slack's."""

import pytest

from orchestrator.setup.findings import Findings
from orchestrator.setup.slack import check_slack
from tests.loopback.slack_server import CHANNEL, SlackServer, until
from tests.slack_platform.serving import RecordingInbox, environment, serving


@pytest.mark.parametrize("shift", [-360, 7200, -365 * 86_400])
async def test_requests_and_history_are_judged_by_slacks_time(shift):
    async with SlackServer(shift=shift) as slack:
        ana, inbox = slack.person("Ana"), RecordingInbox()
        inbox.since = slack.now() - 60
        slack.write(ana, "missed")
        async with serving(inbox, slack, "http"):
            await slack.say(ana, "live")
            status, _ = await slack.request(slack.callback(slack.write(ana, "replayed")), age=shift)
            await until(lambda: {"missed", "live"} <= set(inbox.texts))
    assert status == 401 and slack.deliveries[0].attempts == 1


@pytest.mark.parametrize(("shift", "named"), [(0, []), (-360, [True])])
async def test_the_doctor_names_the_skew(shift, named):
    async with SlackServer(shift=shift) as slack:
        await check_slack(environment(slack), [CHANNEL], findings := Findings())
    assert ["6 minutes ahead" in each.message for each in findings.all if each.status != "ok"] == named
