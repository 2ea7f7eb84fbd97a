from conformance.checks import conformance_test

test_sigmoid = conformance_test("sigmoid")
