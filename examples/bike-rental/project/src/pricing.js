export function price(bike, hours) {
  return bike.hourlyCents * Math.ceil(hours);
}
