# Install from CRAN what the R backend and the R package need: Rscript r_scripts/install.R

oldest <- c(synthpop = "1.9-2", reticulate = "1.45")

is_outdated <- function(package) {
  !nzchar(system.file(package = package)) || packageVersion(package) < oldest[[package]]
}

wanted <- Filter(is_outdated, names(oldest))
if (length(wanted)) {
  repos <- getOption("repos")
  if (is.null(repos) || "@CRAN@" %in% repos) repos <- "https://cloud.r-project.org"
  if (file.access(.libPaths()[1], mode = 2) != 0) {
    dir.create(Sys.getenv("R_LIBS_USER"), recursive = TRUE, showWarnings = FALSE)
    .libPaths(c(Sys.getenv("R_LIBS_USER"), .libPaths()))
  }
  install.packages(wanted, repos = repos)
}

# install.packages() only warns when it fails.
failed <- Filter(is_outdated, names(oldest))
if (length(failed)) stop("Could not install ", toString(failed), ". See the messages above.")
message("synthpop and reticulate are installed.")
