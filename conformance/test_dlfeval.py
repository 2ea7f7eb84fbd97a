from conformance.checks import conformance_test

test_dlfeval = conformance_test("dlfeval")
