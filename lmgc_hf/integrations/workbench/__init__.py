"""The page on which a tree is read and corrected. The browser keeps the documents, and the server none."""
