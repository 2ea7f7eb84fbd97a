from conformance.checks import conformance_test

test_leakyReluLayer = conformance_test("leakyReluLayer")
