# Releases the version in gate/__init__.py: publishes the image, then tags a commit that uses it.
name: publish

on: workflow_dispatch

permissions: {}

concurrency: publish

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: make demo test

  release:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # the tag
      packages: write # the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Name the release
        id: name
        run: |
          tag="v$(python3 -B -c 'import gate; print(gate.__version__)')"
          if git rev-parse --quiet --verify "refs/tags/$tag"; then
            echo "::error::$tag exists. Raise the version in gate/__init__.py."
            exit 1
          fi
          echo "tag=$tag" >>"$GITHUB_OUTPUT"
      - name: Build and push the image
        id: image
        env:
          TAG: ${{ steps.name.outputs.tag }}
          TOKEN: ${{ github.token }}
        run: |
          name="ghcr.io/${GITHUB_REPOSITORY,,}"
          sudo apt-get update -qq
          sudo apt-get install -qq -y qemu-user-binfmt
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx create --use
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$name:$TAG" --push \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --metadata-file "$RUNNER_TEMP/image.json" .
          docker logout ghcr.io
          digest=$(jq -r '."containerimage.digest"' "$RUNNER_TEMP/image.json")
          echo "image=$name@$digest" >>"$GITHUB_OUTPUT"
      - name: Try the image with no login, as its users do
        env:
          IMAGE: ${{ steps.image.outputs.image }}
        run: |
          if ! docker run --rm "$IMAGE" --help; then
            echo "::error::The image did not start. A new package is private: make it public."
            exit 1
          fi
      - name: Tag the release
        env:
          TAG: ${{ steps.name.outputs.tag }}
          IMAGE: ${{ steps.image.outputs.image }}
          GH_TOKEN: ${{ github.token }}
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          .ci/tag-release "$TAG" "$IMAGE"
          gh auth setup-git
          git push origin "refs/tags/$TAG"
