from conformance.checks import conformance_test

test_getSiameseBatch = conformance_test("getSiameseBatch")
