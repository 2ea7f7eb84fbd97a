from conformance.checks import conformance_test

test_softmax = conformance_test("softmax")
