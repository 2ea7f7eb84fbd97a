from conformance.checks import conformance_test

test_softmaxLayer = conformance_test("softmaxLayer")
