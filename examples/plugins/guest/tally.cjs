// It runs inside the guest's agent, and serves each request for the driver `tally`.
exports.start = () => {
  let tally = 0;
  return async () => ({ tally: ++tally });
};
