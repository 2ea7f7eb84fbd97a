from conformance.checks import conformance_test

test_sgdmupdate = conformance_test("sgdmupdate")
