from synthstat.cli import main

main(prog_name="synthstat")
