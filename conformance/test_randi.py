from conformance.checks import conformance_test

test_randi = conformance_test("randi")
