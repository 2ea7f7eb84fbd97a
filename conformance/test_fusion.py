from conformance.checks import conformance_test

test_fusion = conformance_test("fusion")
