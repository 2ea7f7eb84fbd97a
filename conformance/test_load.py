from conformance.checks import conformance_test

test_load = conformance_test("load")
