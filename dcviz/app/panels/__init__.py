"""The parts of an explorer's page. They read a `State`, and know no explorer."""
