from conformance.checks import conformance_test

test_sigmoidLayer = conformance_test("sigmoidLayer")
