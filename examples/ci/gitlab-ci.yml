# Add to .gitlab-ci.yml, and fill in GIT_URL and COMMIT.
elicitation:
  image: python:3.15
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  timeout: 30 minutes
  script:
    - pip install "git+GIT_URL@COMMIT#subdirectory=client"
    - python -m venv /tmp/service && /tmp/service/bin/pip install "git+GIT_URL@COMMIT"
    - sh with-service.sh /tmp/service sh gate.sh "$CI_MERGE_REQUEST_DIFF_BASE_SHA" data/ratings.csv
  artifacts:
    when: always
    paths: [elicitlab-results]
    reports:
      junit: elicitlab-results/junit.xml
