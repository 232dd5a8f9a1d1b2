# With one file, fits and saves a model. With a second, predicts its rows with intervals from the saved model.
files <- commandArgs(TRUE)
read <- function(file) data.table::fread(file, data.table = FALSE, nThread = parallel::detectCores())
if (length(files) == 1) {
  saveRDS(step(lm(y ~ ., read(files[1])), trace = 0), "model.rds", compress = FALSE)
} else {
  predicted <- predict(readRDS("model.rds"), read(files[2]), interval = "prediction")
  data.table::fwrite(as.data.frame(predicted), "predicted-by-r.csv", nThread = parallel::detectCores())
}
