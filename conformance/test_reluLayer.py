from conformance.checks import conformance_test

test_reluLayer = conformance_test("reluLayer")
