from conformance.checks import conformance_test

test_classify = conformance_test("classify")
