"""The real stores. Each imports its SDK only in `setup`, in the adapter's process."""
