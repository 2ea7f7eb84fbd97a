from conformance.checks import conformance_test

test_tanhLayer = conformance_test("tanhLayer")
