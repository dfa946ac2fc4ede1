update soda.broker set fingerprint = soda.fingerprint() where fingerprint is null;
