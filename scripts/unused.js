// Stands in for a module that a bundled library loads and Midge never uses.
