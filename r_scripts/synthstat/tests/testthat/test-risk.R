survey <- example_survey()
members <- survey[c(TRUE, FALSE), ]
others <- survey[c(FALSE, TRUE), ]

test_that("CAP agrees with a count made in R", {
  set <- quiet_syn(members, seed = 1)$syn
  by_record <- vapply(seq_len(nrow(members)), function(i) {
    votes <- set$vote[set$age == members$age[i] & set$education == members$education[i]]
    if (length(votes)) mean(votes == members$vote[i]) else 0
  }, 1)
  found <- cap(set, members, c("age", "education"), "vote")
  expect_equal(attr(found, "records")$set_1, by_record)
  expect_equal(found$DCAP, 100 * mean(by_record))
})

test_that("Bayesian risk takes the model from the synds, and rises with each set", {
  result <- quiet_syn(members, m = 4, visit.sequence = 10:1, cart.minbucket = 8, seed = 1)
  found <- expect_no_warning(bayesian_risk(result, members, "age"))
  expect_equal(found$R_prior, rep(1 / 21, 4))
  expect_true(all(diff(c(2 / 21, found$R)) > 0))
})

test_that("membership and matches are at their ends for the original and for strangers", {
  expect_equal(membership_risk(members, members, others)$auc, 1)
  expect_equal(exact_matches(members, members)$UEM, 100)
  is_released <- seq_len(nrow(others)) %% 2 == 0 # alternate rows, since the survey is sorted
  strangers <- membership_risk(others[is_released, ], members, others[!is_released, ])
  expect_true(strangers$auc_low < 0.5 && 0.5 < strangers$auc_high)
})
