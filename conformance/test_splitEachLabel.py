from conformance.checks import conformance_test

test_splitEachLabel = conformance_test("splitEachLabel")
