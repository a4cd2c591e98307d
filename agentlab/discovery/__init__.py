"""Finding plugins, and the hooks that they may implement."""
