from hipocampo.core.cli.entry import run

run()
