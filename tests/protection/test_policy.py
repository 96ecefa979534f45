"""Setting the policy, and its log."""

import pytest

from sovara_wire.errors import ProjectArchived


def test_each_change_is_logged_and_keeps_what_it_leaves_out(sovara, project, lead):
    assert "No folder is protected" in sovara.text("projects protected")
    first = sovara.text("projects protect /billing/ --approver finance-lead --approver deputy")
    assert "billing/  one approval from finance-lead or deputy" in first
    assert "no folder billing/ yet" in first
    assert "deputy can't approve yet" in first and "finance-lead can't" not in first

    for flags in ("--approvals 2", "--approvals 2", "--any-publisher --require-pass", "--remove"):
        assert sovara(f"projects protect Billing {flags}").code == 0

    assert sovara("projects protected")["folders"] == []
    rows = sovara.text("projects protection-log").splitlines()
    assert [row.partition(" admin ")[2] for row in rows] == [
        "stopped protecting billing/, which needed 2 approvals from publishers and a passing test",
        "changed billing/ from 2 approvals from finance-lead and deputy "
        "to 2 approvals from publishers and a passing test",
        "changed billing/ from one approval from finance-lead or deputy "
        "to 2 approvals from finance-lead and deputy",
        "protected billing/ with one approval from finance-lead or deputy",
    ]


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_policy_that_makes_no_sense_is_refused(sovara, project):
    for flags, cause in [
        ("a --approver lead --approver LEAD --approvals 2", "each user counts once"),
        ("a --approvals 0", "would not be protected"),
        ("a --approvals -1", "approvals"),
        ("a --approver ''", "approver"),
        ("a --approver lead --any-publisher", "either"),
        ("a --remove", "not a protected folder"),
        ("a --remove --approvals 2", "both removed and changed"),
        ("../a", "not allowed"),
    ]:
        assert cause in sovara(f"projects protect {flags}").error["message"], flags
    project.archive_project()
    with pytest.raises(ProjectArchived):
        project.protect("a")

    assert project.policy().folders == project.policy_log().changes == []
