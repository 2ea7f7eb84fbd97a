from conformance.checks import conformance_test

test_randn = conformance_test("randn")
