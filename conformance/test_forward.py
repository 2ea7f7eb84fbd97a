from conformance.checks import conformance_test

test_forward = conformance_test("forward")
