from conformance.checks import conformance_test

test_readimage = conformance_test("readimage")
