from conformance.checks import conformance_test

test_rand = conformance_test("rand")
